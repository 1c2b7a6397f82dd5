from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import cross_entropy

import bndbm


def test_gradients_match_finite_differences(machine):
    classifier = bndbm.Classifier(machine, 3).double()
    rows = (0.1 + 0.8 * torch.rand(2, 36, dtype=torch.float64)).requires_grad_()
    assert torch.autograd.gradcheck(classifier, rows)

    bias = classifier.hidden1.bias.detach().clone().requires_grad_()

    def with_bias(other):
        return torch.func.functional_call(classifier, {"hidden1.bias": other}, rows)

    assert torch.autograd.gradcheck(with_bias, bias)
    with_bias(bias).sum().backward()
    classifier(rows).sum().backward()
    torch.testing.assert_close(classifier.hidden1.bias.grad, bias.grad)


def test_learns_under_an_optimizer_but_for_frozen_layers(machine, bars):
    classifier = bndbm.Classifier(machine, 2).freeze(1)
    labels, frozen = bars[:, 0, 0].long(), classifier.hidden1.weight.clone()
    optimizer = torch.optim.Adam(classifier.parameters(), 0.05)
    for _ in range(100):
        optimizer.zero_grad()
        cross_entropy(classifier(bars), labels).backward()
        optimizer.step()
    assert classifier.hidden1.weight.equal(frozen)
    classifier.save("classifier.pt")
    assert (bndbm.load("classifier.pt")(bars).argmax(1) == labels).float().mean() > 0.9


def test_fit_takes_names_and_counts_rows_without_one(machine, bars):
    labels = np.where(bars[:, 0, 0], "on", "off").tolist()
    classifier = bndbm.Classifier(machine).freeze(1)
    with pytest.warns(UserWarning, match="2 rows have no label"):
        classifier.fit(bars, [None, np.nan, *labels[2:]], epochs=2, mean_field_steps=3)
    assert classifier.classes == ["off", "on"] and not classifier.hidden1.weight.requires_grad
    assert classifier.predict(bars) == labels

    # That gave it shortcuts and other passes, which a state_dict must carry.
    other = bndbm.Classifier(machine, 2)
    other.load_state_dict(classifier.state_dict())
    assert other(bars).equal(classifier(bars))


def test_never_reads_its_label_column(pet_model, pets):
    classifier = bndbm.Classifier(pet_model).fit(pets, pets["kind"], epochs=2)
    assert classifier.predict_proba(pets).equal(classifier.predict_proba(pets.assign(kind="cat")))
    assert (classifier.predict(pets) == pets["kind"]).mean() > 0.9


def test_filters_classify_pictures():
    stripes = torch.rand(60, 1, 1, 12).repeat(1, 1, 12, 1)
    pictures, labels = torch.cat([stripes, stripes.mT]), [0] * 60 + [1] * 60
    filters = bndbm.ConvDBM(patch=4, filters=[16]).fit(pictures, epochs=20)
    assert filters(pictures).shape == (120, 16 * 9)
    torch.testing.assert_close(filters.features(pictures.numpy()), filters(pictures))
    classifier = bndbm.Classifier(filters).fit(pictures, labels, epochs=0)
    assert classifier(pictures).argmax(1).tolist() == labels


def test_a_folder_gives_its_labels_and_the_order_of_its_rows(random):
    for number in range(24):
        stripes = random.integers(256, size=(1, 16), dtype=np.uint8).repeat(16, 0)
        path = Path("photos", ["upright", "lying"][number % 2], f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(stripes.T if number % 2 else stripes).save(path)
    filters = bndbm.ConvDBM(patch=4, filters=[16]).fit("photos", epochs=50)
    classifier = bndbm.Classifier(filters).fit("photos", epochs=0)
    assert classifier.predict("photos") == [
        path.parent.name for path in bndbm.pictures_in("photos")
    ]


def test_a_layer_of_another_shape_is_not_saved(machine):
    classifier = bndbm.Classifier(machine, 2)
    classifier.head = torch.nn.Linear(6, 5)
    with pytest.raises(bndbm.Error, match="head.weight has the shape"):
        classifier.save("classifier.pt")


def test_takes_pytorchs_mark_for_no_label(machine, bars):
    labels = bars[:, 0, 0].long().index_fill(0, torch.arange(3), -100)
    with pytest.warns(UserWarning, match="3 rows have no label"):
        assert bndbm.Classifier(machine).fit(bars, labels, epochs=0).classes == ["0", "1"]
